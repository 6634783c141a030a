CREATE TABLE notes (text text PRIMARY KEY);
