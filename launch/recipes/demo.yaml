# The five arms in miniature, on the bundled sample, which shows the mechanics only. `causalbert demo` runs it.

sources:
  web: ../sample/web.jsonl
  wiki: ../sample/wiki.jsonl
building: {language: en, workers: 1}
corpora:
  causal: {source: web}
  pairs: {source: web}
  wiki: {source: wiki, match: causal}
  web: {source: web, match: causal}
  more-web: {kind: web, source: web, match: pairs, exclude: web}
tokenizer: {corpus: [wiki, web, causal], vocab-size: 2_000}

# A tiny model needs far higher rates than BERT-base. Continuing keeps the paper's ratios of steps and rate.
pretraining: {size: tiny, batch-size: 16, max-length: 64}
from-scratch: {steps: 200, learning-rate: 1.0e-3}
continuing: {steps: 60, learning-rate: 2.0e-4}
arms:
  wiki: {corpus: wiki}
  web: {corpus: web}
  causal: {corpus: causal}
  web+web: {from: web, corpus: more-web}
  web+pair: {from: web, corpus: pairs}
contrasts: [[causal, wiki], [causal, web], [web+pair, web+web]]

finetuning: {methods: ru, epochs: 8, batch-size: 16, learning-rate: 1.0e-3, seeds: 2}
tasks:
  sample: ../sample/candidates
