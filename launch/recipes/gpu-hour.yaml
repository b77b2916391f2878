# The five arms with BERT-base and the fast recipe, sized for an hour of training on one H100. It has not been run.
# The corpora need no GPU and come on top, so build them first:
#   causalbert study gpu-hour --data FOLDER --until tokenizer
#   causalbert study gpu-hour --data FOLDER

sources:
  web: {source: HuggingFaceFW/fineweb, dataset-config: sample-10BT}
  wiki: {source: wikimedia/wikipedia, dataset-config: 20231101.en}
building: {language: en}
corpora:
  causal: {source: web, max-sentences: 2_800_000}
  pairs: {source: web, max-sentences: 1_000_000}
  wiki: {source: wiki, match: causal}
  web: {source: web, match: causal}
  more-web: {kind: web, source: web, match: pairs, exclude: web}
tokenizer: {corpus: [wiki, web, causal], vocab-size: 32_000}

pretraining: {recipe: fast, size: base, max-length: 128}
from-scratch: {steps: 12_000}
continuing: {steps: 3_600}
arms:
  wiki: {corpus: wiki}
  web: {corpus: web}
  causal: {corpus: causal}
  web+web: {from: web, corpus: more-web}
  web+pair: {from: web, corpus: pairs}
contrasts: [[causal, wiki], [causal, web], [web+pair, web+web]]

# crowd serves any data. The paper's is ru, which needs the same three annotators throughout.
finetuning: {methods: crowd, seeds: 3}
