"""Runs the samples of the installed PyTorch's OpInfo database, for the probe to record."""

import argparse
import contextlib
import itertools
import random
import re
import sys
import types
import unittest
import warnings

import torch
from torch.utils._python_dispatch import _disable_current_modes as unrecorded
from torch.utils._pytree import tree_leaves, tree_map_only

# Variants (in place, out=, other strides, backward) are run for this many samples of an entry.
VARIED_SAMPLES = 4
BACKWARD_SAMPLES = 24
# These compile CUDA code, read stray memory, or only make tensors that the engine does not read.
SKIPPED = re.compile(r"jiterator|^resize|^_segment_reduce|sparse|^histogramdd")


def load_entries():
    # The database's only import from outside PyTorch, and it is not used here.
    stub = types.ModuleType("expecttest")
    stub.TestCase = unittest.TestCase
    sys.modules.setdefault("expecttest", stub)
    from torch.testing._internal import common_methods_invocations as database

    foreach = [
        entry
        for name, entries in vars(database).items()
        if re.fullmatch(r"foreach_\w+_op_db", name)
        for entry in entries
    ]
    return [*database.op_db, *foreach]


def full_name(entry):
    return ".".join(filter(None, [entry.name, entry.variant_test_name]))


def cloned(tree):
    with unrecorded():
        return tree_map_only(torch.Tensor, lambda tensor: tensor.detach().clone(), tree)


def run_backward(entry, sample):
    def leaf(tensor):
        return tensor.detach().clone().requires_grad_(tensor.is_floating_point())

    with unrecorded():
        first, rest = tree_map_only(torch.Tensor, leaf, (sample.input, sample.args))
        # The forward ops have been recorded already.
        result = entry.op(first, *rest, **sample.kwargs)
        outputs = [x for x in tree_leaves(result) if torch.is_tensor(x) and x.requires_grad]
        gradients = [torch.randn_like(output) for output in outputs]
    torch.autograd.backward(outputs, gradients)


def run_in_place(entry, sample):
    if entry.inplace_variant and not sample.broadcasts_input:
        entry.inplace_variant(cloned(sample.input), *sample.args, **sample.kwargs)


def run_out(entry, sample):
    if entry.supports_out:
        with unrecorded():
            result = entry.op(sample.input, *sample.args, **sample.kwargs)
            out = cloned(result if torch.is_tensor(result) else tuple(result))
        entry.op(sample.input, *sample.args, **sample.kwargs, out=out)


def run_strided(entry, sample):
    with unrecorded():
        strided = sample.noncontiguous()
    run_plain(entry, strided)


def run_plain(entry, sample):
    entry.op(sample.input, *sample.args, **sample.kwargs)


def run_entry(entry, dtype, options):
    chooser = random.Random(f"{options.seed} {full_name(entry)} {dtype}")
    # Making an entry's samples costs more than running them, so a share skips whole entries too.
    share = options.share**0.5
    if random.Random(f"{dtype} {full_name(entry)} {options.seed}").random() >= share:
        return
    samples = []
    with unrecorded(), contextlib.suppress(Exception):
        torch.manual_seed(options.seed)
        samples = list(entry.sample_inputs(options.device, dtype))
    varied = set(chooser.sample(range(len(samples)), min(VARIED_SAMPLES, len(samples))))
    backward = set(chooser.sample(range(len(samples)), min(BACKWARD_SAMPLES, len(samples))))
    has_backward = entry.supports_autograd and dtype in entry.supported_backward_dtypes(
        options.device
    )
    for position, sample in enumerate(samples):
        if chooser.random() >= share:
            continue
        runs = [run_plain]
        if position in varied:
            runs += [run_in_place, run_out, run_strided]
        if position in backward and has_backward and dtype.is_floating_point:
            runs.append(run_backward)
        for run in runs:
            # Not every variant exists for every sample. An op that raises is not compared.
            with contextlib.suppress(Exception):
                run(entry, sample)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--dtypes", type=lambda text: text.split(","))
    parser.add_argument("--entries", type=re.compile)
    parser.add_argument("--share", type=float)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--shard", type=int)
    parser.add_argument("--shards", type=int)
    parser.add_argument("--device")
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    # TF32 is a real divergence, and not what this suite is about.
    torch.backends.cudnn.allow_tf32 = False
    with unrecorded():
        entries = load_entries()
    turns = itertools.count()
    for entry in entries:
        name = full_name(entry)
        if SKIPPED.search(name) or not options.entries.search(name):
            continue
        for dtype in (getattr(torch, dtype_name) for dtype_name in options.dtypes):
            is_mine = next(turns) % options.shards == options.shard
            if is_mine and dtype in entry.supported_dtypes(options.device):
                run_entry(entry, dtype, options)


main()
