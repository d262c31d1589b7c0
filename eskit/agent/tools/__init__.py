"""Operations as tools for a model."""
