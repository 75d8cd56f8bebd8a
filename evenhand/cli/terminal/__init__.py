"""What the commands draw in a terminal. Text from users and models is never markup."""
