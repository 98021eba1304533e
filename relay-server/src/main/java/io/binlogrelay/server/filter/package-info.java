/**
 * What is left of a binlog file for an account with a table filter. A transaction is read twice: {@code Planner} decides
 * on each of its events, and {@code BlockFilter} then copies those that are kept, a block at a time. Every event that is
 * kept has the size and the place that it has in the file. Start at {@code BlockFilter}.
 */
@NullMarked
package io.binlogrelay.server.filter;

import org.jspecify.annotations.NullMarked;
