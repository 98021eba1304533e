/**
 * Tells which tables a logged statement names. Start at {@link io.binlogrelay.server.statement.LoggedStatement}.
 *
 * <p>A statement in a binlog is one that MySQL accepted, so nothing here checks syntax. Where MySQL takes a table's
 * name, a reserved word leads to it. The readers look for those words and step over the rest, which keeps them right
 * when a release adds a column type or a table option.
 */
@NullMarked
package io.binlogrelay.server.statement;

import org.jspecify.annotations.NullMarked;
