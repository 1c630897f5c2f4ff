"""The command line. A command decodes its input, calls one op and prints."""
