# Does a published BERT gain from more training on cause/effect pairs, or only from more training?
# It wants a GPU, and has not been run on this source.
#   causalbert study hub-model --data FOLDER [--set arms.original=USER/MODEL]

sources:
  web: Elriggs/openwebtext-100k
building: {language: en}
corpora:
  pairs: {source: web}
  web: {source: web, match: pairs}

continuing: {steps: 5_000, batch-size: 50, learning-rate: 2.0e-5, warmup-fraction: 0.05, max-length: 128}
arms:
  original: google-bert/bert-base-uncased
  original+web: {from: original, corpus: web}
  original+pair: {from: original, corpus: pairs}
contrasts: [[original+pair, original+web], [original+pair, original]]

# crowd serves any data.
finetuning: {methods: crowd, seeds: 5}
