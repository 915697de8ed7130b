"""Table files: parsing them into columns, finding missing values, and formatting CSV."""

from neurosim.data.table.columns import Column
from neurosim.data.table.csv_format import csv_text
from neurosim.data.table.missing import usable_rows
from neurosim.data.table.reader import read_table
from neurosim.data.table.table import Table

__all__ = ["Column", "Table", "csv_text", "read_table", "usable_rows"]
