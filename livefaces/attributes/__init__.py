"""What a face shows: one subspace per label, shipped or taught."""
