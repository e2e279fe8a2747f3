import numpy as np

from sweepd_trainers.cache import Cache


def test_the_cache_drops_the_least_recently_used_beyond_its_bytes():
    cache, built = Cache(limit=2000), []

    def get(key, size=100):
        return cache.get(key, lambda: built.append(key) or np.zeros(size))

    for key in "abacab":
        get(key)
    assert built == ["a", "b", "c", "b"]
    assert len(get("too large", 1000)) == 1000 and cache.size == 1600
