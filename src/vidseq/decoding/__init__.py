"""Getting sentences, and their likelihoods, out of any captioner."""
