# The five arms on 70 MB of Japanese text, with a tiny model, for two CPU cores. Run it in the folder that holds data/.
# kwdlc: the crowd's votes on clause pairs of the Kyoto University Web Document Leads Corpus (Kawahara et al. 2014).

# The web text is 8 MB of Wikinews, and sets the size of every corpus.
sources:
  web: data/text/ja-web.jsonl.zst
  wiki: data/text/ja-wiki.jsonl.zst
building: {language: ja}
corpora:
  causal: {source: web}
  pairs: {source: web}
  wiki: {source: wiki, match: causal}
  web: {source: web, match: causal}
  more-web: {kind: web, source: web, match: pairs, exclude: web}
tokenizer: {corpus: [wiki, web, causal], vocab-size: 6_000}

pretraining: {recipe: fast, size: tiny, batch-size: 32, max-length: 128, short-length: 64}
from-scratch: {steps: 1_500}
continuing: {steps: 450, learning-rate: 6.0e-4}
arms:
  wiki: {corpus: wiki}
  web: {corpus: web}
  causal: {corpus: causal}
  web+web: {from: web, corpus: more-web}
  web+pair: {from: web, corpus: pairs}
contrasts: [[causal, wiki], [causal, web], [web+pair, web+web]]

finetuning: {seeds: 3, learning-rate: 3.0e-4, examples: false}
tasks:
  kwdlc: {data: data/candidates/kwdlc, methods: crowd, epochs: 1}
