"""Table 3 of Jiang et al. (2021): MCC on the WMT21 dev parts, with XLM-R base."""

_PAIRS = ("en-cs", "en-de", "en-ja", "en-zh")
_BEST_AND_MEAN = {
    "baseline": ((None, 0.393), (None, 0.413), (None, 0.217), (None, 0.255)),
    "sampler": ((0.397, 0.396), (0.422, 0.418), (0.231, 0.224), (0.276, 0.262)),
    "tox": ((0.391, 0.385), (0.448, 0.435), (0.254, 0.220), (0.284, 0.261)),
    "sen": (None, (0.429, 0.416), (0.228, 0.226), (0.296, 0.276)),
    "org": (None, (0.430, 0.422), (0.237, 0.211), (0.248, 0.239)),
    "per": (None, (0.446, 0.415), (0.229, 0.224), (0.265, 0.225)),
    "dat": (None, (0.439, 0.427), (0.220, 0.212), (0.259, 0.232)),
    "crd": (None, (0.438, 0.426), (0.248, 0.195), (0.222, 0.217)),
    "ord": (None, (0.442, 0.430), (0.236, 0.214), (0.262, 0.239)),
    "nrp": (None, (0.440, 0.420), (0.247, 0.193), (0.252, 0.247)),
    "gpe": (None, (0.429, 0.418), (0.220, 0.186), (0.251, 0.247)),
    "counts": (None, (0.455, 0.435), (0.257, 0.238), (0.280, 0.253)),
}


def published(variant: str, pair: str) -> tuple[float | None, float | None]:
    """The best and the mean of three runs. The baseline has one figure only."""
    known = variant in _BEST_AND_MEAN and pair in _PAIRS
    return (_BEST_AND_MEAN[variant][_PAIRS.index(pair)] if known else None) or (None, None)
