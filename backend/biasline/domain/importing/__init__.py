"""What importing checkpoints involves, short of reading their tensors."""
