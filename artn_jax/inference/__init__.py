"""The saved model, prediction and export."""
