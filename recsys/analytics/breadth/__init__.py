"""How narrow or broad each user's interests are."""
