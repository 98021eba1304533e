/** The result sets of SELECT and SHOW, with MySQL's columns. Start at {@code ShowStatements}. */
@NullMarked
package io.binlogrelay.server.sql.show;

import org.jspecify.annotations.NullMarked;
