package io.binlogrelay.server.config;

/** A MySQL user and its password. */
public record Credentials(String user, Secret password) {}
