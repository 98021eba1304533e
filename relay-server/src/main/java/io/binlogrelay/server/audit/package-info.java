/**
 * The audit trail: who logged in, was refused, changed the relay or read the binlog. Start at {@code
 * AuditTrail}. docs/security.md lists the lines and their fields.
 */
@NullMarked
package io.binlogrelay.server.audit;

import org.jspecify.annotations.NullMarked;
