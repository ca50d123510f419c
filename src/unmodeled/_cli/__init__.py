"""The command line: arguments in, one call, a result out."""
