"""What is asked of a chat model and how its answer is read, whether it is local or served."""
