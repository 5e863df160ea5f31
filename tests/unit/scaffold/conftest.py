from tests.support.scaffold_fixtures import sandbox

__all__ = ["sandbox"]
