package io.binlogrelay.server.config;

/** How the audit trail's lines are written. */
public enum AuditFormat {
    TEXT,
    JSON
}
