# The five arms on 219 MB of English text, with a tiny model, for two CPU cores. Run it in the folder that holds data/.
# storylines-panels: Crowdsourcing-StoryLines (Caselli and Inel 2018), its workers dealt into three panels.
# cnc: the Causal News Corpus V1 (Tan et al. 2022), which is scored on its dev part.

sources:
  web: data/text/en-web.jsonl.zst
  wiki: data/text/en-wiki.jsonl.zst
building: {language: en}
corpora:
  causal: {source: web}
  pairs: {source: web}
  wiki: {source: wiki, match: causal}
  web: {source: web, match: causal}
  more-web: {kind: web, source: web, match: pairs, exclude: web}
tokenizer: {corpus: [wiki, web, causal], vocab-size: 8_000}

pretraining: {recipe: fast, size: tiny, batch-size: 32, max-length: 128, short-length: 64}
from-scratch: {steps: 10_000}
continuing: {steps: 3_000, learning-rate: 6.0e-4}
arms:
  wiki: {corpus: wiki}
  web: {corpus: web}
  causal: {corpus: causal}
  web+web: {from: web, corpus: more-web}
  web+pair: {from: web, corpus: pairs}
contrasts: [[causal, wiki], [causal, web], [web+pair, web+web]]

finetuning: {seeds: 3, learning-rate: 3.0e-4, examples: false}
tasks:
  storylines-panels: {data: data/candidates/storylines-panels, methods: ru, also: [{checkpoints: causal, background: causal}]}
  cnc: {data: data/candidates/cnc, methods: vanilla}
