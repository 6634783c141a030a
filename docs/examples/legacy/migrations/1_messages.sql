CREATE TABLE messages (id serial PRIMARY KEY);
