package io.binlogrelay.server.config;

/** A user and its password, or an access key and its secret. */
public record Credentials(String user, Secret password) {}
