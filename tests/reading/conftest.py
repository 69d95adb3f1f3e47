from tests.detection.fixtures import read, shop  # noqa: F401
