"""The file formats and conventions of the CMU-Cambridge toolkit and palmkit."""
