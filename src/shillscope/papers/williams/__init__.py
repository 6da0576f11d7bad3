"""Williams et al., Evaluation of profile injection attacks in collaborative recommender systems."""
