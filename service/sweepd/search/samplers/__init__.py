"""The samplers that learn from results. Each proposes points of the unit cube."""
