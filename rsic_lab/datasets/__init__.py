"""Caption data sets, each read in the layout in which it is distributed."""

from rsic_lab.datasets.captions import SPLITS, CaptionSet, Sample, load_captions, spread

__all__ = ["SPLITS", "CaptionSet", "Sample", "load_captions", "spread"]
