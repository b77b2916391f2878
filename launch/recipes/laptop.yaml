# The five arms with a tiny model, for a CPU. It has not been run on these sources.
# So small a model will seldom show a difference. It is for trying your data before you pay for more:
#   causalbert study laptop --data FOLDER

sources:
  web: Elriggs/openwebtext-100k
  wiki: {source: wikimedia/wikipedia, dataset-config: 20231101.simple}
building: {language: en}
corpora:
  causal: {source: web, max-sentences: 280_000}
  pairs: {source: web, max-sentences: 100_000}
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

# crowd serves any data. A tiny model needs a far higher rate than BERT-base.
finetuning: {methods: crowd, seeds: 3, learning-rate: 3.0e-4}
