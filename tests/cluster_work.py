"""Functions for a test's workers, which cannot import the test itself."""

import os
import time

import numpy as np

from hybridmt.runtime.shards import shard_map


def slowly_with_pid(shard):
    time.sleep(0.05 if shard % 5 == 0 else 0.01)
    return shard, os.getpid()


def with_its_file(array):
    owner = array
    while not isinstance(owner, np.memmap):
        owner = owner.base
    return array, owner.filename


def pick(items, number):
    return items[number]


def throw(error):
    raise error


def nested(shards):
    return list(shard_map(abs, shards, 1))
