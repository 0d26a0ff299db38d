from openpyxl import Workbook


def write_workbook(path, rows, number_format=None):
    """On its second sheet, which is the open one, as when notes come first."""
    book = Workbook()
    book.active.append(["Read me first"])
    book.active = sheet = book.create_sheet("Words")
    for row in rows:
        sheet.append([cell if cell != "" else None for cell in row])
    for cell in (cell for row in sheet.rows for cell in row):
        if number_format and isinstance(cell.value, float):
            cell.number_format = number_format
    book.save(path)
    return path
