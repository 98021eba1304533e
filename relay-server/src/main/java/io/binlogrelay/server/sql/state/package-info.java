/**
 * The variables that statements read and set. Start at {@code Scope}, which lays a connection's {@code SessionState}
 * over the {@code GlobalVariables}.
 */
@NullMarked
package io.binlogrelay.server.sql.state;

import org.jspecify.annotations.NullMarked;
