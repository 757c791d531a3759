from datetime import date

from roster.workdays import add_workdays, is_workday

today = date.today()
later: date = add_workdays(today, 1, [today])
earlier: date = add_workdays(today, -1, {today})
working: bool = is_workday(today, (today, later))
