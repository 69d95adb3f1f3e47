from tests.detection.fixtures import shop  # noqa: F401
