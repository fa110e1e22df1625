"""What `einsum` works out from subscripts and layouts, before it touches an element."""
