/**
 * {@code Parser} turns a command's bytes into {@code Statement}s. {@code ForwardGuard} checks what may be sent on to
 * the source.
 */
@NullMarked
package io.binlogrelay.server.sql.syntax;

import org.jspecify.annotations.NullMarked;
