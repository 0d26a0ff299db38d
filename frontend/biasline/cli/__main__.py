"""`python -m biasline.cli`."""

from biasline.cli.main import main

main()
