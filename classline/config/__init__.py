"""Settings: what they may be, and how params.yaml and a dataset's file combine."""
