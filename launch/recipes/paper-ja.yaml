# Tables 4 and 5 of Kadowaki et al. (2019) at their full size, in Japanese, on public text. It has not been run.
# The paper's candidates are not public. Bring some that the same three annotators judged:
#   causalbert study paper-ja --data FOLDER

# FineWeb 2's Japanese part is read whole and cached, which is a job for a cluster: see `executor`.
sources:
  web: {source: HuggingFaceFW/fineweb-2, dataset-config: jpn_Jpan}
  wiki: {source: wikimedia/wikipedia, dataset-config: 20231101.ja}
building: {language: ja}
corpora:
  causal: {source: web, max-sentences: 19_567_386}
  pairs: {source: web, max-sentences: 19_567_382}
  wiki: {source: wiki, match: causal}
  web: {source: web, match: causal}
  more-web: {kind: web, source: web, match: pairs, exclude: web}
tokenizer: {corpus: [wiki, web, causal], vocab-size: 32_000}

pretraining: {recipe: paper, size: base, batch-size: 50}
from-scratch: {steps: 1_000_000, learning-rate: 1.0e-4}
continuing: {steps: 300_000, learning-rate: 2.0e-5}
arms:
  wiki: {corpus: wiki}
  web: {corpus: web}
  causal: {corpus: causal}
  web+web: {from: web, corpus: more-web}
  web+pair: {from: web, corpus: pairs}
contrasts: [[causal, wiki], [causal, web], [web+pair, web+web]]

finetuning:
  methods: ru
  search: true
  seeds: 3
  also:
    # The rest of Table 4, and then the two rows that read background knowledge.
    - {checkpoints: causal, methods: [vanilla, majority-multi, majority-single, multi, single]}
    - {checkpoints: causal, methods: [ru, mcnn], background: causal}
