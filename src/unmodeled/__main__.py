"""`python -m unmodeled`."""

from unmodeled._cli.main import main

if __name__ == "__main__":
    main()
