/**
 * Finding transactions, and what fills the binlog: the commands {@code find} and {@code top}, their SQL statements and the
 * status page's busiest tables. Start at {@code Search}.
 */
@NullMarked
package io.binlogrelay.server.search;

import org.jspecify.annotations.NullMarked;
