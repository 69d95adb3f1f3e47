"""Settings of the stages that prepare the data."""

from classline.config.section import Count, Fraction, Positive, Section, Seed, Share


class SplitSettings(Section):
    validation: Share = 0.1
    test: Share = 0.2
    seed: Seed = 0
    near_duplicates: bool = True


class SubsampleSettings(Section):
    fraction: Fraction = 1.0
    train_per_class: Count | None = None
    test_per_class: Count | None = None
    memory_gb: Positive = 8.0


class EncodeSettings(Section):
    positive_class: str | None = None
