"""Data types, input validation, neighbourhoods and the thread pool that all higher layers share."""
