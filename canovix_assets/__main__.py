"""`python -m canovix_assets` is the `canovix` command."""

from canovix_assets.cli.main import main

if __name__ == "__main__":
    main()
