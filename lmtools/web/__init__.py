"""Search, fetching, extraction and filtering."""
