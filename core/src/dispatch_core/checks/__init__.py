"""Telling the checks from the code that they check. All that is particular to a language comes from the toolchains."""
