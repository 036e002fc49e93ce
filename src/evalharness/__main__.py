from evalharness.cli.main import script

script()
