package io.binlogrelay.server.undo;

import io.binlogrelay.server.access.TablePattern;
import java.util.List;
import java.util.Map;

/**
 * What the operator has said about the tables.
 *
 * @param tables those whose rows are reversed; empty for all
 * @param keys the numbers of a primary key's columns, from 0, for tables whose key the binlog does not name
 */
public record UndoScope(List<TablePattern> tables, Map<TablePattern, List<Integer>> keys) {}
