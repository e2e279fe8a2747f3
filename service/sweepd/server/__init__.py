"""What routes stand on: access, stored models, and the dispatcher's supervisor."""
